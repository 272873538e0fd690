"""Where the two jobs meet: a study folder, its reports, and `tune` and `load`. Commands and the plugin call this."""
