pytest_plugins = ["icl_bench.plugin"]


def pytest_icl_grade(reply):
    return False if "perhaps" in reply else None
