"""The store on dynalite, a DynamoDB server whose conditions hold in races."""

from conftest import STORE_TABLE
from harness import Lab
from store_contract import assert_contract_holds


def test_the_contract_holds_races_included(lab: Lab, dynalite: dict[str, str]) -> None:
    assert_contract_holds(lab, dynalite["AWS_ENDPOINT_URL_DYNAMODB"], STORE_TABLE)
