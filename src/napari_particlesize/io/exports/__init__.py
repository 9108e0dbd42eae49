"""Files for other programs: spreadsheets and ImageJ."""
