"""From placed clouds to tracks."""
