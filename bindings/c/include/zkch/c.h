/* zkch for C, and for any language that can call it. docs/c-api.md lists options and results.
 *
 *   zkch_client* client;
 *   zkch_result_free(zkch_open("{\"server\": \"keeper-1:9181\"}", NULL, &client));
 *   zkch_result* report = zkch_orphans(client, "{\"gone_hosts\": [\"ch-3\"]}", NULL);
 *   puts(zkch_result_json(report));
 *   zkch_result_free(report);
 *   zkch_close(client);
 *
 * Options are the text of a JSON object; NULL means {}. A key that is unknown or mistyped is an
 * error. Later versions only add functions, keys of options and fields of results.
 *
 * Ownership. Arguments are borrowed for the length of the call. The caller frees each client,
 * control and result once, with the function for its type. A result outlives its client.
 *
 * Threads. Any number of threads may share a client, a control or a result, but none may be using
 * a handle while it is freed. A client does not survive fork(). Stop a call through its control,
 * never with pthread_cancel.
 *
 * Failure. Errors are results. Any pointer may be NULL: where a value is needed, that gives
 * ZKCH_BAD_INPUT. No function prints, exits, handles signals or throws. Only zkch_apply,
 * zkch_resume and the undos write to ClickHouse's nodes. If something was unreadable they give
 * ZKCH_INCOMPLETE even when they finish: "done" in the JSON tells. If memory runs out, the result
 * may lack the journal's path; pass one to be sure of it. */
#ifndef ZKCH_C_H_
#define ZKCH_C_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct zkch_client zkch_client;
typedef struct zkch_control zkch_control;
typedef struct zkch_result zkch_result;

/* The same numbers as the tools' exit codes. */
enum {
  ZKCH_OK = 0,        /* Nothing was found; the plan can run; the change was made. */
  ZKCH_FINDINGS = 1,  /* The check ran to its end, and found something. */
  ZKCH_BAD_INPUT = 2, /* An argument is wrong, or names something that does not exist. */
  ZKCH_REFUSED = 3,   /* A guard refused. Nothing unsafe was done. */
  ZKCH_INCOMPLETE = 4 /* Something could not be read or finished. */
};

/* Such as "0.1.0". The string is static. */
const char* zkch_version(void);

/* Results. A call returns NULL only if memory ran out before it began, and these functions take
 * NULL to mean that. Their strings are UTF-8, never NULL, and live as long as the result. */

int zkch_result_code(const zkch_result* result);
/* The cause as a gRPC status name: "OK", "NOT_FOUND", "CANCELLED", "DEADLINE_EXCEEDED", ... */
const char* zkch_result_status(const zkch_result* result);
/* One line for a person. Empty for ZKCH_OK and ZKCH_FINDINGS. */
const char* zkch_result_message(const zkch_result* result);
/* Always an object. If the call has nothing else to show: {"schema": 1, "error": MESSAGE}. */
const char* zkch_result_json(const zkch_result* result);
/* What the tools would print. Safe on a terminal; its layout may change. */
const char* zkch_result_text(const zkch_result* result);
void zkch_result_free(zkch_result* result);

/* Controls stop and watch the calls that they are given to. A call without one has no deadline.
 * They take effect between batches of reads, and between steps of a change. */

/* NULL if memory ran out. */
zkch_control* zkch_control_new(void);
/* Sets the deadline this long from now. With zero or less it has passed. */
void zkch_control_set_deadline(zkch_control* control, int64_t milliseconds);
/* Stops running and later calls for good. Safe in a signal handler. */
void zkch_control_cancel(zkch_control* control);
/* Runs on the calling thread. `activity` is valid until it returns. It may cancel, but must not
 * use the client, or leave by longjmp or an exception. */
typedef void (*zkch_progress_fn)(void* context, const char* activity, uint64_t nodes);
/* Not while a call is using the control. */
void zkch_control_set_progress(zkch_control* control, zkch_progress_fn progress, void* context);
void zkch_control_free(zkch_control* control);

/* Connects to a server, or loads a dump or a data directory. `*client` is NULL after a failure. */
zkch_result* zkch_open(const char* options, const zkch_control* control, zkch_client** client);
/* Ends the session. */
void zkch_close(zkch_client* client);

/* Told from now on of a lost connection, a new one, a change of reader, and a view's remarks. It
 * runs inside the call that finds this, under the rules of zkch_progress_fn. NULL stops it. Set it
 * while no call is using the client. */
typedef void (*zkch_note_fn)(void* context, const char* note);
void zkch_set_notes(zkch_client* client, zkch_note_fn on_note, void* context);

/* Gets output piece by piece, under the rules of zkch_progress_fn. A piece does not end in NUL.
 * Returning anything but 0 ends the call as CANCELLED. */
typedef int (*zkch_sink_fn)(void* context, const char* piece, size_t size);

/* Any view by its name, such as "queue", "preflight" or "metrics". Without a `sink` the output is
 * the result's JSON or, with {"format": "text"}, its text. Without a `client` the options also name
 * the source, which is opened for this call. */
zkch_result* zkch_view(zkch_client* client, const char* name, const char* options,
                       zkch_sink_fn sink, void* context, const zkch_control* control);

/* Tables, replicas, hosts and DDL tasks. */
zkch_result* zkch_scan(zkch_client* client, const char* options, const zkch_control* control);
/* Findings: the leftovers; and those with all else that is stuck. */
zkch_result* zkch_orphans(zkch_client* client, const char* options, const zkch_control* control);
zkch_result* zkch_doctor(zkch_client* client, const char* options, const zkch_control* control);

/* What a repair would do. The JSON is a plan file, and lists the refusals if there are any. */
zkch_result* zkch_plan(zkch_client* client, const char* request, const zkch_control* control);

/* Runs the guards again, and then the plan, which is the JSON of zkch_plan with no value changed.
 * Once a run has begun the JSON is its outcome, also after a failure. If "journal" in it is empty,
 * nothing was changed; otherwise that file is what zkch_resume and zkch_undo take. */
zkch_result* zkch_apply(zkch_client* client, const char* plan, const char* options,
                        const zkch_control* control);

/* Finish an interrupted run, and put back what a run removed. Results are as for zkch_apply. */
zkch_result* zkch_resume(zkch_client* client, const char* journal, const zkch_control* control);
zkch_result* zkch_undo(zkch_client* client, const char* journal, const zkch_control* control);
/* What those two would do. Results are as for zkch_plan, but only to be read. */
zkch_result* zkch_plan_resume(zkch_client* client, const char* journal,
                              const zkch_control* control);
zkch_result* zkch_plan_undo(zkch_client* client, const char* journal, const zkch_control* control);
/* The same for a part of the run: the options are "paths" and "exclude". */
zkch_result* zkch_undo_paths(zkch_client* client, const char* journal, const char* options,
                             const zkch_control* control);
zkch_result* zkch_plan_undo_paths(zkch_client* client, const char* journal, const char* options,
                                  const zkch_control* control);

#ifdef __cplusplus
}
#endif

#endif /* ZKCH_C_H_ */
