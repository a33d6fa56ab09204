package hostapi

import (
	"slices"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// A Trait is a property of an operation. One with none may block, is refused once its call is cancelled, is recorded,
// and is never done for real in a replay.
type Trait uint

const (
	// neverBlocks is for the worker's notices, which its next frame waits for. They are served even at a session's limit.
	neverBlocks Trait = 1 << iota
	// harmless reaches no network and changes nothing, so a file that is loading may use it in a replay.
	harmless
	// harmlessIfReading is harmless when it opens its file with no flags.
	harmlessIfReading
	// AfterCancel only reads or closes what is open already, which a cancelled call may still do.
	AfterCancel
	// FileStep is work on a file, which a worker that is shutting down may finish.
	FileStep
	// HasPaths may name the project's folder, for which a recording has a marker.
	HasPaths
	// NoIO is left out of a recording, and served for real in a replay.
	NoIO
	// OnlyHandle gives a handle and does nothing else. It is left out of a recording, and a replay makes a handle up.
	OnlyHandle
	// Optional may be left out in a replay, since that changes nothing in the world.
	Optional
	// HTTPHead has a URL and headers in its arguments, and headers and a handle in its answer.
	HTTPHead
	// PluginService calls a function that the program has exposed. The test runner gets its reports in that way.
	PluginService

	onFile = FileStep | HasPaths
)

// An Operation is something that a worker can ask of the host.
type Operation struct {
	serve  handler
	traits Trait
	// check gives the denial that a request would meet, with no I/O. See [Request.WouldDeny].
	check func(*guard.Guard, Request) error
	// Unmatched is an argument that a replay ignores, so that a request is the same however it is aborted or read.
	Unmatched string
}

// Lookup returns the operation with that name. An unknown one has no traits.
func Lookup(name string) Operation { return operations[name] }

// Names lists the operations that have a trait, sorted.
func Names(trait Trait) (names []string) {
	for name, op := range operations {
		if op.Is(trait) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Is says whether the operation has a trait, or one of several.
func (op Operation) Is(trait Trait) bool { return op.traits&trait != 0 }

// Recordings hold these names and their arguments, so neither may change.
var operations = map[string]Operation{
	"close":        {serve: notice(closeHandle), traits: neverBlocks | harmless | AfterCancel},
	"env.withheld": {serve: notice(noteWithheld), traits: neverBlocks | harmless | NoIO},
	"denial.stack": {serve: notice(noteStack), traits: neverBlocks | harmless | NoIO},
	"addon.check":  {serve: typed(checkAddon), traits: harmless | NoIO},
	"form.parse":   {serve: typed(parseMultipart), traits: harmless | NoIO},

	// http.open gives a handle beforehand, to abort with close or to stream a body with http.write,
	// and http.read gives the rest of a response that did not all come with its head.
	"http.open":  {serve: typed(openExchange), traits: OnlyHandle},
	"http.send":  {serve: typed(sendRequest), traits: HTTPHead, check: checkSend, Unmatched: "handle"},
	"http.write": {serve: typed(writeRequestBody), Unmatched: "handle"},
	"http.read":  {serve: typed(readResponseBody), traits: AfterCancel | Optional, Unmatched: "whole"},
	// After a response that switches protocols, its handle serves these.
	"upgrade.read":  {serve: onUpgrade((*upgrade).read), traits: Optional},
	"upgrade.write": {serve: onUpgrade((*upgrade).write)},

	// dns.lookup finds addresses as a connection would. dns.resolve asks for the records of one type.
	"dns.lookup":  {serve: typed(lookupName)},
	"dns.resolve": {serve: typed(resolveName)},
	// A socket is read only when the worker asks, so a tool that does not keep up slows the sender down.
	"socket.connect": {serve: typed(connectSocket), check: checkConnect},
	"socket.read":    {serve: typed(readSocket)},
	"socket.write":   {serve: typed(writeSocket)},
	"socket.secure":  {serve: typed(secureSocket)},
	"socket.set":     {serve: notice(setSocketOptions), traits: neverBlocks},

	"file.stat":      {serve: onPath("stat", statPath), traits: onFile | harmless},
	"file.access":    {serve: onPath("access", accessPath), traits: onFile | harmless},
	"file.realpath":  {serve: onPath("realpath", realPath), traits: onFile | harmless},
	"file.readlink":  {serve: onPath("readlink", readLink), traits: onFile | harmless},
	"file.readdir":   {serve: typed(listFolder), traits: onFile | harmless},
	"file.glob":      {serve: typed(globFolder), traits: onFile | harmless},
	"file.mkdir":     {serve: onPath("mkdir", makeFolder), traits: onFile},
	"file.mkdtemp":   {serve: onPath("mkdtemp", makeTemporaryFolder), traits: onFile},
	"file.rm":        {serve: onPath("rm", removePath), traits: onFile},
	"file.unlink":    {serve: onPath("unlink", removeFile), traits: onFile},
	"file.rmdir":     {serve: onPath("rmdir", removeFolder), traits: onFile},
	"file.copyfile":  {serve: onPath("copyfile", copyFile), traits: onFile},
	"file.rename":    {serve: onTwoPaths("rename", (*guard.Guard).Rename), traits: onFile},
	"file.link":      {serve: onTwoPaths("link", (*guard.Guard).Link), traits: onFile},
	"file.symlink":   {serve: onTwoPaths("symlink", (*guard.Guard).Symlink), traits: onFile},
	"file.chmod":     {serve: onWritable("chmod", changeMode), traits: onFile},
	"file.chown":     {serve: onWritable("chown", changeOwner), traits: onFile},
	"file.utime":     {serve: onWritable("utime", changeTimes), traits: onFile},
	"file.readFile":  {serve: typed(readWholeFile), traits: onFile | harmlessIfReading},
	"file.writeFile": {serve: typed(writeWholeFile), traits: onFile},
	"file.open":      {serve: typed(openDescriptor), traits: onFile | harmlessIfReading},
	"file.read":      {serve: onDescriptor("read", readDescriptor), traits: onFile | harmless | AfterCancel},
	"file.fstat":     {serve: onDescriptor("fstat", statDescriptor), traits: onFile | harmless | AfterCancel},
	"file.close":     {serve: onDescriptor("close", closeDescriptor), traits: onFile | harmless | AfterCancel},
	"file.write":     {serve: onDescriptor("write", writeDescriptor), traits: onFile},
	"file.fsync":     {serve: onDescriptor("fsync", syncDescriptor), traits: onFile},
	"file.ftruncate": {serve: onDescriptor("ftruncate", truncateDescriptor), traits: onFile},

	// program.run does a whole job in one request. The others serve one whose input and output are streams.
	"program.run":    {serve: typed(runProgram), traits: HasPaths},
	"program.start":  {serve: typed(startProgram), traits: HasPaths},
	"program.which":  {serve: typed(findProgram), traits: HasPaths},
	"program.wait":   {serve: onJob(waitForJob), traits: HasPaths},
	"program.read":   {serve: onJob(readJob), traits: HasPaths},
	"program.write":  {serve: onJob(writeJob), traits: HasPaths},
	"program.shut":   {serve: onJob(shutJobPipe), traits: HasPaths | neverBlocks},
	"program.signal": {serve: onJob(signalJob), traits: HasPaths | neverBlocks},

	"sql.query":    {serve: onDatabase(querySQL), check: checkDatabase},
	"sql.begin":    {serve: onDatabase(beginSQL), check: checkDatabase},
	"sql.commit":   {serve: onDatabase(commitSQL), check: checkDatabase},
	"sql.rollback": {serve: onDatabase(rollBackSQL), check: checkDatabase},

	"mcp.notify":  {serve: notice(notifyClient), traits: neverBlocks | harmless | NoIO},
	"mcp.request": {serve: typed(askClient)},

	"service.call":   {serve: typed(callService), traits: PluginService},
	"items.call":     {serve: typed(callItems), check: checkItems},
	"knowledge.call": {serve: typed(callKnowledge)},
}
