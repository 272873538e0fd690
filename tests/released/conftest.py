collect_ignore = ["format_1", "format_2", "format_2_drawn"]  # studies of their own, which the tests copy and run
