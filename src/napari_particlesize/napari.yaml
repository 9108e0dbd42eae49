name: napari-particlesize
display_name: Particle size
categories: [Segmentation, Measurement]
contributions:
  commands:
    - id: napari-particlesize.read
      title: Open a micrograph
      python_name: napari_particlesize.plugin.reader:get_reader
    - id: napari-particlesize.read_results
      title: Open a result folder
      python_name: napari_particlesize.plugin.results:get_reader
    - id: napari-particlesize.write_indexed
      title: Save an indexed mask
      python_name: napari_particlesize.plugin.writer:write_indexed
    - id: napari-particlesize.write_binary
      title: Save a binary mask
      python_name: napari_particlesize.plugin.writer:write_binary
    - id: napari-particlesize.spheres
      title: Spheres
      python_name: napari_particlesize.plugin.samples:spheres
    - id: napari-particlesize.rods_and_cubes
      title: Rods and cubes
      python_name: napari_particlesize.plugin.samples:rods_and_cubes
    - id: napari-particlesize.touching_dark_field
      title: Touching particles in dark field
      python_name: napari_particlesize.plugin.samples:touching_dark_field
    - id: napari-particlesize.agglomerates_sample
      title: Agglomerates sample
      python_name: napari_particlesize.plugin.samples:agglomerates
    - id: napari-particlesize.agglomerates_dock
      title: Agglomerates
      python_name: napari_particlesize.widgets.docks.agglomerates:AgglomeratesDock
    - id: napari-particlesize.pulp
      title: Pulp fibres
      python_name: napari_particlesize.plugin.samples:pulp
    - id: napari-particlesize.fibers
      title: Fibres and classes
      python_name: napari_particlesize.widgets.docks.fibers.dock:FibersDock
    - id: napari-particlesize.hexagons_sample
      title: Hexagons and rods
      python_name: napari_particlesize.plugin.samples:hexagons_and_rods
    - id: napari-particlesize.overlapping_sample
      title: Overlapping particles sample
      python_name: napari_particlesize.plugin.samples:overlapping
    - id: napari-particlesize.core_shell_sample
      title: Core-shell particles
      python_name: napari_particlesize.plugin.samples:core_shell
    - id: napari-particlesize.shapes_dock
      title: Shape classes
      python_name: napari_particlesize.widgets.docks.shapes:ShapesDock
    - id: napari-particlesize.overlapping_dock
      title: Overlapping particles
      python_name: napari_particlesize.widgets.docks.overlapping.dock:OverlappingDock
    - id: napari-particlesize.core_shell_dock
      title: Core and shell
      python_name: napari_particlesize.widgets.docks.core_shell:CoreShellDock
    - id: napari-particlesize.find
      title: Find particles
      python_name: napari_particlesize.widgets.docks.find:FindDock
    - id: napari-particlesize.correct
      title: Correct and point with SAM
      python_name: napari_particlesize.widgets.docks.correct:CorrectDock
    - id: napari-particlesize.results
      title: Results
      python_name: napari_particlesize.widgets.docks.results.dock:ResultsDock
    - id: napari-particlesize.batch
      title: Batch and review
      python_name: napari_particlesize.widgets.docks.batch.dock:BatchDock
    - id: napari-particlesize.compare
      title: Compare
      python_name: napari_particlesize.widgets.docks.compare:CompareDock
  readers:
    - command: napari-particlesize.read
      filename_patterns:
        ["*.tif", "*.tiff", "*.png", "*.jpg", "*.jpeg", "*.bmp", "*.dm3", "*.dm4", "*.emd", "*.ser",
         "*.emi", "*.mrc", "*.mrcs", "*.st", "*.TIF", "*.TIFF", "*.PNG", "*.JPG", "*.JPEG", "*.BMP",
         "*.DM3", "*.DM4", "*.EMD", "*.SER", "*.EMI", "*.MRC", "*.MRCS", "*.ST"]
    - command: napari-particlesize.read_results
      filename_patterns: ["*.geojson"]
      accepts_directories: true
  writers:
    - command: napari-particlesize.write_indexed
      display_name: Indexed mask
      layer_types: [labels]
      filename_extensions: [.tif, .tiff, .png]
    - command: napari-particlesize.write_binary
      display_name: Binary mask
      layer_types: [labels]
      filename_extensions: [.tif, .tiff, .png]
  sample_data:
    - {command: napari-particlesize.spheres, key: spheres, display_name: Spheres}
    - {command: napari-particlesize.rods_and_cubes, key: rods-and-cubes, display_name: Rods and cubes}
    - {command: napari-particlesize.agglomerates_sample, key: agglomerates, display_name: Agglomerates}
    - {command: napari-particlesize.pulp, key: pulp, display_name: Pulp fibres}
    - {command: napari-particlesize.hexagons_sample, key: hexagons-and-rods, display_name: Hexagons and rods}
    - {command: napari-particlesize.overlapping_sample, key: overlapping, display_name: Overlapping particles}
    - {command: napari-particlesize.core_shell_sample, key: core-shell, display_name: Core-shell particles}
    - command: napari-particlesize.touching_dark_field
      key: touching-dark-field
      display_name: Touching particles in dark field
  widgets:
    - {command: napari-particlesize.find, display_name: Find particles}
    - {command: napari-particlesize.correct, display_name: Correct and point with SAM}
    - {command: napari-particlesize.results, display_name: Results}
    - {command: napari-particlesize.shapes_dock, display_name: Shape classes}
    - {command: napari-particlesize.overlapping_dock, display_name: Overlapping particles}
    - {command: napari-particlesize.core_shell_dock, display_name: Core and shell}
    - {command: napari-particlesize.agglomerates_dock, display_name: Agglomerates}
    - {command: napari-particlesize.fibers, display_name: Fibres and classes}
    - {command: napari-particlesize.batch, display_name: Batch and review}
    - {command: napari-particlesize.compare, display_name: Compare}
  menus:
    napari/layers/segment:
      - command: napari-particlesize.find
      - command: napari-particlesize.correct
      - command: napari-particlesize.overlapping_dock
    napari/layers/classify:
      - command: napari-particlesize.shapes_dock
    napari/layers/measure:
      - command: napari-particlesize.results
