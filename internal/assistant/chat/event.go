package chat

import (
	"encoding/json"
	"time"

	"github.com/toolrack/toolrack/internal/assistant/llm"
	"github.com/toolrack/toolrack/tool"
)

// MaxText is the most bytes that a person may say at once.
const MaxText = 256 << 10

// An Input starts a turn: with something that a person says, or with their decisions on the calls that wait.
type Input struct {
	// Conversation is made if it does not exist. When it is empty, [Started] gives the new one's id.
	Conversation string
	// Agent is for a new conversation. One that exists keeps its own.
	Agent string
	// Text declines any calls that still wait.
	Text string
	// MessageID is a client's name for Text. To use one again replaces that message and all that followed it.
	MessageID string
	// Earlier is the text of what was said elsewhere, for a new conversation to start from.
	Earlier []Message
	// Decisions approve (true) or deny (false) waiting calls, by their ids. The model goes on once none waits.
	Decisions map[string]bool
	// Redo puts Text in the place of an earlier message. Without Text, it has the model give its last answer again.
	Redo *Redo
}

// A Kind is what an [Event] tells of.
type Kind string

// A turn is Started, then any number of steps, then Ended.
const (
	Started Kind = "started"
	// StepStarted begins a message of the model's.
	StepStarted Kind = "step"
	// Said and Thought have the next piece of the answer, or of the model's thinking, in Text.
	Said    Kind = "text"
	Thought Kind = "thinking"
	// Called has a Call that is about to run, and Settled one that has ended or waits for approval.
	// After a decision, they are for a call of an earlier turn.
	Called  Kind = "called"
	Settled Kind = "settled"
	// Retrying says in Text why the provider is being waited for.
	Retrying Kind = "retrying"
	// Ended has the Reason and Usage, and in Text a notice for the person unless the reason is Answered or Paused.
	// The conversation is saved and free by then.
	Ended Kind = "ended"
)

// A Reason is why a turn ended.
type Reason string

// The reasons. After each of them the conversation can go on.
const (
	Answered Reason = "answered"
	// Paused means that calls wait for approval.
	Paused     Reason = "paused"
	Stopped    Reason = "stopped"
	OverBudget Reason = "budget"
	Broken     Reason = "failed"
)

// An Event is one thing that happens in a turn.
type Event struct {
	Kind         Kind      `json:"kind"`
	Conversation string    `json:"conversation,omitempty"`
	Text         string    `json:"text,omitempty"`
	Call         *Call     `json:"call,omitempty"`
	Reason       Reason    `json:"reason,omitempty"`
	Usage        llm.Usage `json:"usage,omitzero"`
}

// A Conversation is what one user and the assistant have said.
type Conversation struct {
	ID      string    `json:"id"`
	Title   string    `json:"title"`
	Agent   string    `json:"agent,omitempty"`
	Updated time.Time `json:"updated"`
	// Running says that a turn is under way.
	Running bool `json:"running"`
	// Messages are left out of a listing.
	Messages []Message `json:"messages,omitempty"`
}

// A Role is who a message is from.
type Role string

// The roles.
const (
	User  Role = "user"
	Model Role = "assistant"
)

// A Message is what a person said, or one step of the model: its text, then its calls.
type Message struct {
	Role  Role   `json:"role"`
	Text  string `json:"text,omitempty"`
	Calls []Call `json:"calls,omitempty"`
	// Notice says why the turn ended here without an answer.
	Notice string `json:"notice,omitempty"`
	// Explanation puts a Notice of the model's failure in plain words.
	Explanation string `json:"explanation,omitempty"`
}

// A State is how far a [Call] has come.
type State string

// The states.
const (
	Running State = "running"
	Waiting State = "waiting"
	Done    State = "done"
	Failed  State = "failed"
	Denied  State = "denied"
)

// An Interruption says how far a call had come when its turn ended.
type Interruption string

// A call that was ended Midway may have taken effect.
const (
	Unstarted Interruption = "unstarted"
	Midway    Interruption = "midway"
)

// A Call is one use of a tool, as a person sees it.
type Call struct {
	// ID is unique, whatever the provider calls it.
	ID   string `json:"id"`
	Tool string `json:"tool"`
	// Input is a JSON string when the model did not write JSON.
	Input json.RawMessage `json:"input"`
	State State           `json:"state"`
	// Result is set when the call is [Done]. It is whole, with the application's data.
	Result *tool.Result `json:"result,omitempty"`
	// Error starts with its code, when the call has [Failed] or was [Denied].
	Error string `json:"error,omitempty"`
	// Interrupted is set when the call has [Failed] only because its turn ended.
	Interrupted Interruption `json:"interrupted,omitempty"`
	// URL is the page on which a person can lift the Error. The call has not run.
	URL string `json:"url,omitempty"`
	// ReadOnly is set when the tool says that it changes nothing.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Question is what to ask the person while the call is [Waiting].
	Question string        `json:"question,omitempty"`
	Duration time.Duration `json:"nanoseconds,omitempty"`
}
