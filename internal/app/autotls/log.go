package autotls

import (
	"context"
	"log/slog"

	"go.uber.org/zap/zapcore"
)

// slogCore forwards certmagic's zap log to slog. It keeps only fields that cannot identify a visitor.
type slogCore struct{ logger *slog.Logger }

func (slogCore) Enabled(level zapcore.Level) bool { return level >= zapcore.InfoLevel }
func (slogCore) Sync() error                      { return nil }

func (c slogCore) With(fields []zapcore.Field) zapcore.Core {
	values := zapcore.NewMapObjectEncoder()
	for _, field := range fields {
		field.AddTo(values)
	}
	for _, name := range []string{"identifier", "identifiers", "server_name", "problem", "error"} {
		if value, given := values.Fields[name]; given {
			c.logger = c.logger.With(name, value)
		}
	}
	return c
}

func (c slogCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

func (c slogCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	level := slog.LevelWarn
	if entry.Level == zapcore.InfoLevel {
		level = slog.LevelDebug
		if entry.Message == "certificate obtained successfully" || entry.Message == "certificate renewed successfully" {
			level = slog.LevelInfo
		}
	}
	c.With(fields).(slogCore).logger.Log(context.Background(), level, entry.Message)
	return nil
}
