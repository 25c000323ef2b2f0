"""What a study hands to its workers. A job is redone when its module, or what that imports, changes."""
