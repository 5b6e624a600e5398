"""The bill is made of calls and bytes, so a test can hold it to its target."""

from onetime_tools.contributors.bench.cost import cost


def test_a_million_verifications_cost_no_more_than_their_target(app):
    app.stack.warm_up()

    (figure,) = cost(app.stack)

    assert figure.met, figure.detail
