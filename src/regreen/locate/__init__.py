"""From a failure to the files, the commit and the lines at fault."""
