// A strict stand-in for NCCL, whose ranks are threads. Calls stay in progress until they have been
// polled, sends wait for their receivers, and a kernel reaches only memory that was declared to it.
// With REAL_HEADER it takes its types from nccl.h, which then checks every definition here.
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef REAL_HEADER
#include <nccl.h>
#else
typedef struct ncclComm *ncclComm_t;
typedef struct CUstream_st *cudaStream_t;
typedef struct { char internal[128]; } ncclUniqueId;
typedef enum { ncclSuccess, ncclInvalidUsage = 5, ncclRemoteError, ncclInProgress } ncclResult_t;
typedef enum { ncclSum, ncclProd, ncclMax, ncclMin, ncclAvg } ncclRedOp_t;
typedef enum { ncclInt8, ncclUint8, ncclInt32, ncclUint32, ncclInt64, ncclUint64, ncclFloat16, ncclFloat32, ncclFloat64, ncclBfloat16 } ncclDataType_t;
typedef struct { size_t size; unsigned magic, version; int blocking, cgaClusterSize, minCTAs, maxCTAs; const char *netName; int splitShare; } ncclConfig_t;
#endif

enum { RANKS = 8, MOST = 32, WORLDS = 256, POLLS = 2 };
enum kind { ALL_REDUCE, REDUCE, REDUCE_SCATTER, ALL_GATHER, BROADCAST, SEND, RECEIVE };

struct op { enum kind kind; const void *src; void *dst; size_t count; ncclDataType_t type; ncclRedOp_t how; int peer; };
struct window { uintptr_t address; size_t size; char *host; int writable; };
struct CUstream_st { ncclComm_t comm; int launched, ops, windows; struct op op[MOST]; struct window window[MOST]; };
struct letter { struct letter *next; struct op op; int taken; char data[]; };
struct world { int size, joined; struct letter *mail[RANKS][RANKS]; };
struct ncclComm { struct world *world; int rank, polls, gone, finalised; cudaStream_t launching; };

// state mirrors standInState.
static struct { int64_t version, live, aborts, misuses, asyncError, refusal, neighbourHangs; } state = {.version = 22809};
static struct world worlds[WORLDS];
static int made;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t change = PTHREAD_COND_INITIALIZER;
static __thread int depth;
static __thread cudaStream_t grouped;

static void leave(int *unused) { pthread_cond_broadcast(&change), pthread_mutex_unlock(&lock); }
#define LOCKED __attribute__((cleanup(leave))) int held = pthread_mutex_lock(&lock)
#define MUST(condition) if (!(condition)) return fprintf(stderr, "%s: not %s\n", __func__, #condition), state.misuses++, ncclInvalidUsage
#define IDLE(comm) MUST(comm && !comm->gone && !comm->polls && comm->world->joined == comm->world->size)

ncclResult_t ncclGetVersion(int *version) { return *version = state.version, ncclSuccess; }
const char *ncclGetErrorString(ncclResult_t r) { return r == ncclRemoteError ? "remote process exited" : "invalid usage"; }
const char *ncclGetLastError(ncclComm_t comm) { return "says the stand-in"; }

static ncclUniqueId idOf(int world) {
	ncclUniqueId id;
	for (int i = 0; i < sizeof id; i++) id.internal[i] = world + 3 * i;
	return id;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) { LOCKED; MUST(made < WORLDS); return *id = idOf(made++), ncclSuccess; }

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int size, ncclUniqueId id, int rank, ncclConfig_t *config) {
	LOCKED;
	int number = (unsigned char)id.internal[0];
	ncclUniqueId whole = idOf(number);
	struct world *w = &worlds[number];
	MUST(number < made && !memcmp(&id, &whole, sizeof id));
	MUST(config->size == 48 && config->magic == 0xcafebeef && config->version <= state.version && config->blocking == 0);
	MUST(config->minCTAs == INT_MIN && config->splitShare == INT_MIN && !config->netName);
	MUST(rank >= 0 && rank < size && size <= RANKS && w->joined < size && (!w->size || w->size == size));
	w->size = size, w->joined++, state.live++;
	*comm = malloc(sizeof **comm);
	**comm = (struct ncclComm){.world = w, .rank = rank, .polls = POLLS};
	return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *result) {
	LOCKED;
	MUST(comm && !comm->gone);
	if (comm->polls && comm->world->joined == comm->world->size && !--comm->polls && comm->launching)
		comm->launching->launched = 1, comm->launching = NULL;
	*result = state.asyncError ? state.asyncError : comm->polls ? ncclInProgress : ncclSuccess;
	return ncclSuccess;
}

// Freeing a communicator joins its proxy thread, which outlasts the other ranks of the machine.
static void joinProxy(void) {
	while (__atomic_load_n(&state.neighbourHangs, __ATOMIC_SEQ_CST)) usleep(1000);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) { LOCKED; IDLE(comm); return comm->finalised = 1, comm->polls = POLLS, ncclInProgress; }
ncclResult_t ncclCommDestroy(ncclComm_t comm) { joinProxy(); LOCKED; IDLE(comm); MUST(comm->finalised); return comm->gone = 1, state.live--, ncclSuccess; }
ncclResult_t ncclCommAbort(ncclComm_t comm) { LOCKED; MUST(comm && !comm->gone); return comm->gone = 1, state.live--, state.aborts++, ncclSuccess; }
ncclResult_t ncclGroupStart(void) { LOCKED; MUST(!depth++); return grouped = NULL, ncclSuccess; }

ncclResult_t ncclGroupEnd(void) {
	LOCKED;
	MUST(depth-- == 1);
	if (!grouped) return ncclSuccess;
	return grouped->comm->launching = grouped, grouped->comm->polls = POLLS, ncclInProgress;
}

static ncclResult_t add(ncclComm_t comm, cudaStream_t s, struct op op) {
	LOCKED;
	IDLE(comm);
	MUST(depth && !comm->finalised && s->ops < MOST && op.type <= ncclBfloat16 && op.how <= ncclAvg && op.peer >= 0 && op.peer < comm->world->size);
	if (state.refusal) return state.refusal;
	return s->comm = comm, s->op[s->ops++] = op, grouped = s, ncclSuccess;
}

#define END ncclComm_t comm, cudaStream_t s
#define BUFFERS const void *src, void *dst, size_t n, ncclDataType_t t
ncclResult_t ncclAllReduce(BUFFERS, ncclRedOp_t how, END) { return add(comm, s, (struct op){ALL_REDUCE, src, dst, n, t, how}); }
ncclResult_t ncclReduce(BUFFERS, ncclRedOp_t how, int root, END) { return add(comm, s, (struct op){REDUCE, src, dst, n, t, how, root}); }
ncclResult_t ncclReduceScatter(BUFFERS, ncclRedOp_t how, END) { return add(comm, s, (struct op){REDUCE_SCATTER, src, dst, n, t, how}); }
ncclResult_t ncclAllGather(BUFFERS, END) { return add(comm, s, (struct op){ALL_GATHER, src, dst, n, t}); }
ncclResult_t ncclBroadcast(BUFFERS, int root, END) { return add(comm, s, (struct op){BROADCAST, src, dst, n, t, 0, root}); }
ncclResult_t ncclSend(const void *src, size_t n, ncclDataType_t t, int to, END) { return add(comm, s, (struct op){SEND, src, NULL, n, t, 0, to}); }
ncclResult_t ncclRecv(void *dst, size_t n, ncclDataType_t t, int from, END) { return add(comm, s, (struct op){RECEIVE, NULL, dst, n, t, 0, from}); }

// The rest is the GPU.

static const size_t widths[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2};
#define TYPES(X) X(ncclInt8, int8_t) X(ncclUint8, uint8_t) X(ncclInt32, int32_t) X(ncclUint32, uint32_t) X(ncclInt64, int64_t) \
	X(ncclUint64, uint64_t) X(ncclFloat16, _Float16) X(ncclFloat32, float) X(ncclFloat64, double)

static double get(ncclDataType_t t, const char *p) {
#define GET(name, T) if (t == name) { T x; return memcpy(&x, p, sizeof x), x; }
	TYPES(GET)
	float x = 0;
	return memcpy((char *)&x + 2, p, 2), x;
}

static void put(ncclDataType_t t, char *p, double value) {
#define PUT(name, T) if (t == name) { T x = value; memcpy(p, &x, sizeof x); return; }
	TYPES(PUT)
	union { float f; uint32_t bits; } x = {value};
	uint16_t rounded = (x.bits + 0x7fff + (x.bits >> 16 & 1)) >> 16;
	memcpy(p, &rounded, 2);
}

static char *reach(cudaStream_t s, const void *p, size_t size, int write) {
	for (struct window *w = s->window; w < s->window + s->windows; w++)
		if ((uintptr_t)p >= w->address && (uintptr_t)p + size <= w->address + w->size && w->writable >= write) return w->host + ((uintptr_t)p - w->address);
	return NULL;
}

static struct letter *post(ncclComm_t c, int to, struct op op, const char *data, size_t size) {
	struct letter *l = calloc(1, sizeof *l + size), **last = &c->world->mail[c->rank][to];
	l->op = op, memcpy(l->data, data, size);
	while (*last) last = &(*last)->next;
	pthread_cond_broadcast(&change);
	return *last = l;
}

// take returns NULL once the communicator is aborted.
static struct letter *take(ncclComm_t c, int from) {
	struct letter **first = &c->world->mail[from][c->rank], *l;
	while (!(l = *first) && !c->gone) pthread_cond_wait(&change, &lock);
	if (l) *first = l->next, l->taken = 1, pthread_cond_broadcast(&change);
	return l;
}

static int exchange(cudaStream_t s) {
	struct letter *sent[MOST] = {0}, *l;
	for (struct op *op = s->op; op < s->op + s->ops; op++) {
		size_t size = op->count * widths[op->type];
		MUST(op->kind == SEND ? reach(s, op->src, size, 0) : reach(s, op->dst, size, 1));
		if (op->kind == SEND) sent[op - s->op] = post(s->comm, op->peer, *op, reach(s, op->src, size, 0), size);
	}
	for (struct op *op = s->op; op < s->op + s->ops; op++) {
		if (op->kind != RECEIVE || !(l = take(s->comm, op->peer))) continue;
		MUST(l->op.kind == SEND && l->op.count == op->count && l->op.type == op->type);
		memcpy(reach(s, op->dst, op->count * widths[op->type], 1), l->data, op->count * widths[op->type]);
	}
	for (int i = 0; i < s->ops; i++)
		while (sent[i] && !sent[i]->taken && !s->comm->gone) pthread_cond_wait(&change, &lock);
	return 0;
}

static int collective(cudaStream_t s, struct op op) {
	ncclComm_t c = s->comm;
	size_t ranks = c->world->size, width = widths[op.type], size = op.count * width;
	size_t in = op.kind == REDUCE_SCATTER ? ranks * size : op.kind == BROADCAST && c->rank != op.peer ? 0 : size;
	size_t out = op.kind == ALL_GATHER ? ranks * size : size;
	if (op.kind == REDUCE && c->rank != op.peer || op.kind == BROADCAST && c->rank == op.peer && op.src == op.dst) out = 0;
	char *src = reach(s, op.src, in, 0), *dst = reach(s, op.dst, out, 1);
	MUST(s->ops == 1 && (src || !in) && (dst || !out));
	struct letter *from[RANKS];
	for (int r = 0; r < ranks; r++) post(c, r, op, in ? src : "", in);
	for (int r = 0; r < ranks; r++) {
		if (!(from[r] = take(c, r))) return 0;
		struct op *theirs = &from[r]->op;
		MUST(theirs->kind == op.kind && theirs->count == op.count && theirs->type == op.type && theirs->how == op.how && theirs->peer == op.peer);
	}
	if (!out) return 0;
	if (op.kind == BROADCAST) return memcpy(dst, from[op.peer]->data, size), 0;
	if (op.kind == ALL_GATHER) {
		for (int r = 0; r < ranks; r++) memcpy(dst + r * size, from[r]->data, size);
		return 0;
	}
	for (size_t i = 0, start = op.kind == REDUCE_SCATTER ? c->rank * size : 0; i < size; i += width) {
		double x = get(op.type, from[0]->data + start + i);
		for (int r = 1; r < ranks; r++) {
			double y = get(op.type, from[r]->data + start + i);
			x = op.how == ncclProd ? x * y : op.how == ncclMax ? (x > y ? x : y) : op.how == ncclMin ? (x < y ? x : y) : x + y;
		}
		put(op.type, dst + i, op.how == ncclAvg ? x / ranks : x);
	}
	return 0;
}

void *standInState(void) { return &state; }
cudaStream_t standInStream(void) { return calloc(1, sizeof(struct CUstream_st)); }
void standInWindow(cudaStream_t s, uintptr_t address, size_t size, char *host, int writable) { s->window[s->windows++] = (struct window){address, size, host, writable}; }
int standInLaunched(cudaStream_t s) { LOCKED; MUST(s->launched); return 0; }
int standInRun(cudaStream_t s) { LOCKED; return s->op[0].kind >= SEND ? exchange(s) : collective(s, s->op[0]); }
