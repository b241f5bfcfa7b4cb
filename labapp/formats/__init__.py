"""Other programs' files. Import the module you need: the readers load pandas, which is slow."""
