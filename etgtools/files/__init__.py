"""Reading and writing the files that every stage shares: pictures, scenes and tables."""
