collect_ignore = ["format_1", "format_2"]  # studies of their own, which the tests copy and run
