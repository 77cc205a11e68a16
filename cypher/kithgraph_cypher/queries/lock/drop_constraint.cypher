// Undoes lock/constraint.
DROP CONSTRAINT kithgraph_target IF EXISTS
