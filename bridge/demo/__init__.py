"""The demonstration, and the synthetic speech that it runs on."""
