-- name: recorded
SELECT toolset FROM recorded_toolsets WHERE tenant = $1

-- name: of_toolset
AND toolset = $2

-- name: start
INSERT INTO recorded_toolsets (tenant, toolset) VALUES ($1, $2) ON CONFLICT DO NOTHING

-- name: stop
DELETE FROM recorded_toolsets WHERE tenant = $1 AND toolset = $2

-- name: keep
INSERT INTO recordings (tenant, toolset, id, created, bytes, content) VALUES ($1, $2, $3, $4, $5, $6)

-- name: trim
DELETE FROM recordings WHERE id IN (
  SELECT id FROM (
    SELECT id, ROW_NUMBER() OVER (ORDER BY id DESC) AS place, SUM(bytes) OVER (ORDER BY id DESC) AS total
    FROM recordings WHERE tenant = $1 AND toolset = $2
  ) ranked WHERE place > $3 OR total > CAST($4 AS BIGINT)
)

-- name: expire
DELETE FROM recordings WHERE created < $1

-- name: count
SELECT COUNT(*) FROM recordings WHERE tenant = $1 AND toolset = $2 AND created >= $3

-- name: recordings
SELECT content FROM recordings WHERE tenant = $1 AND toolset = $2 AND created >= $3 ORDER BY id
