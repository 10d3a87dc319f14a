"""From a folder of image files to a Dataset."""
