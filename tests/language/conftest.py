import pytest
from support.groundings import FORCE_PROBLOG_ENGINE

from scproblog.language import ground_text


@pytest.fixture(params=["", FORCE_PROBLOG_ENGINE], ids=["either engine", "problog's engine"])
def ground(request):
    """`ground_text`, as it is and with our own engine ruled out."""
    return lambda text, **options: ground_text(text + request.param, **options)
