package telemetry

import (
	"encoding/hex"
	"fmt"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	otelcodes "go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// These are OTLP's messages, as far as they are used. The tags give both encodings.
type (
	exportRequest struct {
		ResourceSpans []resourceSpans `json:"resourceSpans" protobuf:"bytes,1,rep"`
	}
	resourceSpans struct {
		Resource struct {
			Attributes []keyValue `json:"attributes" protobuf:"bytes,1,rep"`
		} `json:"resource" protobuf:"bytes,1,opt"`
		ScopeSpans []scopeSpans `json:"scopeSpans" protobuf:"bytes,2,rep"`
	}
	scopeSpans struct {
		Scope struct {
			Name string `json:"name" protobuf:"bytes,1,opt"`
		} `json:"scope" protobuf:"bytes,1,opt"`
		Spans []wireSpan `json:"spans" protobuf:"bytes,2,rep"`
	}
	wireSpan struct {
		TraceID    hexID      `json:"traceId" protobuf:"bytes,1,opt"`
		SpanID     hexID      `json:"spanId" protobuf:"bytes,2,opt"`
		TraceState string     `json:"traceState" protobuf:"bytes,3,opt"`
		ParentID   hexID      `json:"parentSpanId,omitempty" protobuf:"bytes,4,opt"`
		Name       string     `json:"name" protobuf:"bytes,5,opt"`
		Kind       uint32     `json:"kind" protobuf:"varint,6,opt"`
		Start      uint64     `json:"startTimeUnixNano,string" protobuf:"fixed64,7,opt"`
		End        uint64     `json:"endTimeUnixNano,string" protobuf:"fixed64,8,opt"`
		Attributes []keyValue `json:"attributes" protobuf:"bytes,9,rep"`
		Status     struct {
			Code uint32 `json:"code" protobuf:"varint,3,opt"`
		} `json:"status,omitzero" protobuf:"bytes,15,opt"`
	}
	keyValue struct {
		Key   string `json:"key" protobuf:"bytes,1,opt"`
		Value struct {
			String *string `json:"stringValue,omitempty" protobuf:"bytes,1,opt"`
			Int    *int64  `json:"intValue,omitempty,string" protobuf:"varint,3,opt"`
		} `json:"value" protobuf:"bytes,2,opt"`
	}
	exportResponse struct {
		PartialSuccess struct {
			RejectedSpans int64 `protobuf:"varint,1,opt"`
		} `protobuf:"bytes,1,opt"`
	}
)

// A hexID is bytes that OTLP's JSON has in hex.
type hexID []byte

// MarshalText gives the hex.
func (id hexID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id), nil }

func encodeSpans(spans []sdk.ReadOnlySpan) *exportRequest {
	var scope scopeSpans
	scope.Scope.Name = "toolrack"
	for _, span := range spans {
		scope.Spans = append(scope.Spans, encodeSpan(span))
	}
	all := resourceSpans{ScopeSpans: []scopeSpans{scope}}
	all.Resource.Attributes = encodeAttributes(spans[0].Resource().Attributes())
	return &exportRequest{[]resourceSpans{all}}
}

func encodeSpan(span sdk.ReadOnlySpan) wireSpan {
	const statusError = 2
	own := span.SpanContext()
	traceID, spanID, parentID := own.TraceID(), own.SpanID(), span.Parent().SpanID()
	encoded := wireSpan{
		TraceID: traceID[:], SpanID: spanID[:], TraceState: own.TraceState().String(),
		Name: validText(span.Name()), Kind: uint32(span.SpanKind()), Attributes: encodeAttributes(span.Attributes()),
		Start: uint64(span.StartTime().UnixNano()), End: uint64(span.EndTime().UnixNano()),
	}
	if parentID.IsValid() {
		encoded.ParentID = parentID[:]
	}
	if span.Status().Code == otelcodes.Error {
		encoded.Status.Code = statusError
	}
	return encoded
}

func encodeAttributes(attributes []attribute.KeyValue) []keyValue {
	encoded := make([]keyValue, len(attributes))
	for i, a := range attributes {
		encoded[i].Key = validText(string(a.Key))
		if a.Value.Type() == attribute.INT64 {
			encoded[i].Value.Int = new(a.Value.AsInt64())
		} else {
			encoded[i].Value.String = new(validText(fmt.Sprint(a.Value.AsInterface())))
		}
	}
	return encoded
}

// validText keeps one string that is not UTF-8 from making a collector refuse the whole batch.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
