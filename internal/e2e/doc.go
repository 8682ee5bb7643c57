// Package e2e tests the example as real processes: replicas, crashes, database outages, and
// clients that others wrote. It has nothing but tests.
package e2e
