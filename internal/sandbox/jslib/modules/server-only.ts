// @module server-only
// A tool always runs on the server, so this guard against browser bundles has nothing to refuse.
export {};
