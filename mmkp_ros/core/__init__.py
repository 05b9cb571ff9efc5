"""Types and conventions that every other part shares."""
