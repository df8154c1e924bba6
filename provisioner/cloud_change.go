package provisioner

import "context"

// A CloudChange is a change in a cloud, and how it is made. So a provider shows the very list that it runs.
type CloudChange struct {
	Change
	Do func(context.Context) error
}

// DoAll does changes in order, and stops at the first that fails.
func DoAll(ctx context.Context, changes []CloudChange) error {
	for _, c := range changes {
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
