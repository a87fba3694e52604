import pytest

# A ResourceWarning comes whenever the collector runs, from what any earlier test left open.
warns_of_nothing = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
