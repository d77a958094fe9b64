"""How each system is started, configured, loaded and queried."""
