import pytest

from tests.support.brands import write_files


@pytest.fixture
def stack_options(stack_options, tmp_path):
    write_files(tmp_path)
    return stack_options
