-- A collection that a tool made belongs to one set of namespaces.
ALTER TABLE item_collections ADD COLUMN made_by_tool BOOLEAN NOT NULL DEFAULT FALSE;

-- Every import is on record. A collection with none since its name was last deleted is taken for a tool's.
WITH history AS (
  SELECT c.id AS collection, a.id, a.action FROM item_collections c JOIN acts a ON a.tenant = c.tenant AND a.target = c.name
  WHERE a.action IN ('items.import', 'collection.delete') AND replace(a.detail, '"namespaces":' || c.namespaces, '') <> a.detail
)
UPDATE item_collections SET made_by_tool = TRUE WHERE name IS NOT NULL AND id NOT IN (
  SELECT collection FROM history GROUP BY collection
  HAVING max(id) = max(CASE WHEN action = 'items.import' THEN id END)
);
