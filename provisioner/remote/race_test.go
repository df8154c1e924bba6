package remote

import (
	"context"
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

type namedConn struct {
	net.Conn
	name   string
	closed bool
}

func (c *namedConn) Close() error { c.closed = true; return nil }

func TestRace(t *testing.T) {
	after := func(delay time.Duration, conn *namedConn) Way {
		return func(ctx context.Context) (net.Conn, error) {
			if err := sleep(ctx, delay); err != nil || conn == nil {
				return nil, errors.New("failed after " + delay.String())
			}
			return conn, nil
		}
	}
	first, other := &namedConn{name: "first"}, &namedConn{name: "other"}
	for _, c := range []struct {
		preferred, other Way
		want             string
		took             time.Duration
	}{
		{after(time.Second, first), after(0, other), "first", time.Second},
		{after(time.Hour, first), after(0, other), "other", headStart},
		{after(0, nil), after(time.Second, other), "other", time.Second},
		{after(time.Hour, nil), after(0, nil), "failed after 1h0m0s", raceTime},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			conn, err := Race(t.Context(), c.preferred, c.other)
			var got string
			if err != nil {
				got = err.Error()
			} else {
				got = conn.(*namedConn).name
			}
			if got != c.want || time.Since(began) != c.took || first.closed || other.closed {
				t.Errorf("got %q after %s, want %q after %s, and still open", got, time.Since(began), c.want, c.took)
			}
		})
	}
	synctest.Test(t, func(t *testing.T) {
		late := func(context.Context) (net.Conn, error) { time.Sleep(2 * headStart); return first, nil }
		if conn, _ := Race(t.Context(), late, after(0, other)); conn != other || !first.closed {
			t.Error("the connection that lost is still open")
		}
	})
}
