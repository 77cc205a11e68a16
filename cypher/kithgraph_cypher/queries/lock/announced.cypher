// What the open transactions of this database announce under a name. One that has timed out is listed too.
// Parameters: database, name. Columns: text
SHOW TRANSACTIONS YIELD database, metaData, status
WHERE database = $database AND metaData[$name] IS NOT NULL AND NOT status STARTS WITH 'Terminated'
RETURN metaData[$name] AS text
