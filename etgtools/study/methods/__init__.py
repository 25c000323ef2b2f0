"""The methods paragraph. Each stage adds its own sentences once it has run, from what it gave."""
