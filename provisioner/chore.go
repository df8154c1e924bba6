package provisioner

import "context"

// A Chore is a change in a cloud, and how it is made. So a provider shows the very list that it runs.
type Chore struct {
	Change
	Do func(context.Context) error
}

// DoAll does chores in order, and stops at the first that fails.
func DoAll(ctx context.Context, chores []Chore) error {
	for _, c := range chores {
		if err := c.Do(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Removable is something that Destroy removes, and how.
type Removable struct {
	Resource
	Remove func(context.Context) error
}
