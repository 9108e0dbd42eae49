"""The Fibres dock."""
