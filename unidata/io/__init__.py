"""Reading files and tables, for every kind of dataset."""
