from streamrace.race.figures.significance import share_interval


def test_a_perfect_score_and_a_zero_lie_within_their_own_intervals():
    assert {(share_interval(0, count)[0], share_interval(1, count)[1]) for count in range(1, 2000)} == {
        (0, 1)
    }
