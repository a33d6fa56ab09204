CREATE TABLE deployments (
  id       INTEGER PRIMARY KEY,
  service  TEXT NOT NULL,
  version  TEXT NOT NULL,
  finished TEXT NOT NULL,
  outcome  TEXT NOT NULL CHECK (outcome IN ('live', 'replaced', 'rolled back')),
  summary  TEXT NOT NULL
);

INSERT INTO deployments (service, version, finished, outcome, summary) VALUES
  ('StockService',   '1.9.0',  '2026-03-02T09:10:00Z', 'live',        'Reserve stock per warehouse'),
  ('PaymentService', '4.1.2',  '2026-03-03T14:25:00Z', 'replaced',    'Retry declined cards once'),
  ('OrderService',   '2.14.0', '2026-03-04T10:05:00Z', 'rolled back', 'Split orders by delivery date'),
  ('OrderService',   '2.14.1', '2026-03-04T15:40:00Z', 'live',        'Split orders by delivery date, with the missing index'),
  ('MailService',    '0.8.3',  '2026-03-05T08:15:00Z', 'live',        'Move to the new mail relay'),
  ('PaymentService', '4.2.0',  '2026-03-05T11:30:00Z', 'live',        'Halve the connection pool');
