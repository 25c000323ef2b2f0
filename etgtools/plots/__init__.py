"""Every figure. Each is a function of tables and pictures that returns a Matplotlib figure."""
