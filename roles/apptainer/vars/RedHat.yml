---
__apptainer_packages: [apptainer]
