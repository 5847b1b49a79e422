import pytest

from streambandit import priors
from streambandit_connectors.cli.config import load_config

CLEAN = 'arms = ["a", "b"]\nseed = 1\nclosed_loop = true\nexpire_after = 30\nloss_range = [0, 9]\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **flags):
        (tmp_path / "s.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "s.toml", **flags)

    return load


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        'Arms = "a, b"\nSEED = "1"\nclosed-loop = "true"\nexpire_after = "30"\nloss_range = "0,9"',
    ],
)
def test_settings_as_people_save_them_mean_the_same(load, text):
    assert load(text).stream == load(CLEAN).stream


def test_flags_win_and_paths_are_relative_to_the_file(load, tmp_path):
    text = CLEAN + 'state = "r.db"\n[kafka]\nservers = "k:1"\nname = "n"\npartitions = 2'
    config = load(text, seed=2, partitions=4, arms=None, expired_loss="3.5", metrics_port=0)
    assert (config.stream.seed, config.stream.expired_loss, config.monitor.port) == (2, 3.5, 0)
    assert (config.kafka.name, config.kafka.partitions, config.state) == ("n", 4, tmp_path / "r.db")


@pytest.mark.parametrize(
    ("text", "prior"),
    [
        ('prior = "static"', priors.Static()),
        ('prior = "FixedShare(0.1)"', priors.FixedShare(0.1)),
        ('prior = "Moving(ring=True)"', priors.Moving(ring=True)),
        ('prior = {kind = "switch_count", max_switches = 3}', priors.SwitchCount(3)),
        ('[prior]\nkind = "LastSwitch"\nhazard = [0, 0.5]', priors.LastSwitch([0, 0.5])),
        ('prior = "Graph({1: [2], 2: []}, 0.1)"', priors.Graph({"1": ["2"], "2": []}, 0.1)),
        (
            '[prior]\nkind = "MinDwell"\nrounds = 9\nrate = 0.1\nsuccessors = {1 = [2], 2 = [1]}',
            priors.MinDwell(9, 0.1, {"1": ["2"], "2": ["1"]}),
        ),
    ],
)
def test_every_prior_can_be_named(load, text, prior):
    assert load(f"arms = [1, 2]\n{text}").stream.prior == prior


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 1", "no arms"),
        (CLEAN + "min_shar = 0.1", "did you mean 'min_share'"),
        (CLEAN + '[kafka]\nservers = "k:1"\npartitons = 2', "did you mean 'partitions'"),
        (CLEAN + "partitions = 2", r"belongs under \[kafka\]"),
        (CLEAN + "[monitor]\nmin_share = 0.1", "belongs above the first"),
        (CLEAN + "Seed = 2", "set twice"),
        (CLEAN + 'min_share = "0,1"', "setting min_share"),
        (CLEAN + "min_share = 0,1", "not valid TOML.*line 6"),
        (CLEAN + '[kafka]\nname = "n"', "needs --kafka"),
        (CLEAN + 'prior = "MinDwell(20)"', "missing.*rate"),
        (CLEAN + "prior = \"Static(__import__('os'))\"", "cannot read the prior"),
        (CLEAN + 'prior = "os:getcwd"', "not a subclass"),
        (CLEAN + 'prior = "no_such_module:P"', "cannot load"),
    ],
)
def test_a_wrong_setting_is_named(load, text, message):
    with pytest.raises(ValueError, match=message):
        _ = load(text).stream


def test_another_encoding_is_named(load):
    with pytest.raises(ValueError, match="save it as UTF-8"):
        load(CLEAN, encoding="utf-16")
