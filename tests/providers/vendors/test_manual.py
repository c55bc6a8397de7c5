import re
import tomllib

from provider_tables import PAGE, up_to_date

from streamrace.providers.vendors.lookup import provider_names
from streamrace.providers.vendors.table import PRESETS, Vendor

TEXT = PAGE.read_text("utf-8")


def test_the_tables_are_up_to_date():
    assert up_to_date(TEXT) == TEXT, "run: python tests/support/provider_tables.py"
    assert all(f"| `{name}`" in TEXT for name in PRESETS)


def test_the_example_rows_load_and_every_field_of_a_row_is_described():
    (example,) = re.findall(r"```toml\n(\[vendors.*?)```", TEXT, re.DOTALL)
    assert "acme" in provider_names(tomllib.loads(example)["vendors"])
    assert [field for field in Vendor.__struct_fields__ if f"`{field}`" not in TEXT] == []
