"""The example of python.md: it answers requests from a database."""
import json
import sqlite3


def open_shop() -> sqlite3.Connection:
    shop = sqlite3.connect(":memory:")
    shop.execute("CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT)")
    shop.execute("WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT 500000) "
                 "INSERT INTO items SELECT i, 'item ' || i FROM n")
    return shop


def by_id(shop: sqlite3.Connection, key: str) -> object:
    return shop.execute("SELECT * FROM items WHERE id = ?", [int(key)]).fetchall()


def by_name(shop: sqlite3.Connection, key: str) -> object:
    return shop.execute("SELECT * FROM items WHERE name LIKE ?", [key]).fetchall()


def handle(shop: sqlite3.Connection, key: str) -> str:
    return json.dumps((by_id if key.isdigit() else by_name)(shop, key))


def main() -> None:
    shop = open_shop()
    for number in range(2000):
        handle(shop, "%777%" if number == 1500 else str(number))


main()
