"""The apps that ship with PIR, one family per file. Installed, this package is `pir_apps`."""
