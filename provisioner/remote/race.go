package remote

import (
	"context"
	"errors"
	"net"
	"time"
)

const (
	// headStart is how long the preferred way has to itself.
	headStart = 1500 * time.Millisecond
	// raceTime lets WireGuard repeat a handshake that was lost.
	raceTime = 8 * time.Second
)

// Race returns the connection of whichever way has one first. The others begin
// when the preferred one has failed, or has had a head start. The error is the preferred way's.
func Race(ctx context.Context, preferred Way, others ...Way) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, raceTime)
	defer cancel()
	lead, endLead := context.WithTimeout(ctx, headStart)
	defer endLead()

	var failure error
	results := make(chan net.Conn, 1+len(others))
	go func() {
		conn, err := preferred(ctx)
		if failure = err; err != nil {
			conn = nil
			endLead()
		}
		results <- conn
	}()
	for _, way := range others {
		go func() {
			var conn net.Conn
			if <-lead.Done(); ctx.Err() == nil {
				if opened, err := way(ctx); err == nil {
					conn = opened
				}
			}
			results <- conn
		}()
	}

	var won net.Conn
	for range cap(results) {
		if conn := <-results; conn != nil && won == nil {
			won = conn
			cancel()
		} else if conn != nil {
			_ = conn.Close()
		}
	}
	if won != nil {
		return won, nil
	} else if _, marked := errors.AsType[*dialError](failure); marked {
		return nil, failure
	}
	return nil, &dialError{failure, 250 * time.Millisecond}
}
