/* The declarations of release 0.1.0. Never edit them. */
#ifndef ZKCH_C_H_
#define ZKCH_C_H_
#include <stdint.h>
#ifdef __cplusplus
extern "C" {
#endif
typedef struct zkch_client zkch_client;
typedef struct zkch_control zkch_control;
typedef struct zkch_result zkch_result;
enum { ZKCH_OK = 0, ZKCH_FINDINGS = 1, ZKCH_BAD_INPUT = 2, ZKCH_REFUSED = 3, ZKCH_INCOMPLETE = 4 };
const char* zkch_version(void);
int zkch_result_code(const zkch_result* result);
const char* zkch_result_status(const zkch_result* result);
const char* zkch_result_message(const zkch_result* result);
const char* zkch_result_json(const zkch_result* result);
const char* zkch_result_text(const zkch_result* result);
void zkch_result_free(zkch_result* result);
zkch_control* zkch_control_new(void);
void zkch_control_set_deadline(zkch_control* control, int64_t milliseconds);
void zkch_control_cancel(zkch_control* control);
typedef void (*zkch_progress_fn)(void* context, const char* activity, uint64_t nodes);
void zkch_control_set_progress(zkch_control* control, zkch_progress_fn progress, void* context);
void zkch_control_free(zkch_control* control);
zkch_result* zkch_open(const char* options, const zkch_control* control, zkch_client** client);
void zkch_close(zkch_client* client);
zkch_result* zkch_scan(zkch_client* client, const char* options, const zkch_control* control);
zkch_result* zkch_orphans(zkch_client* client, const char* options, const zkch_control* control);
zkch_result* zkch_doctor(zkch_client* client, const char* options, const zkch_control* control);
zkch_result* zkch_plan(zkch_client* client, const char* request, const zkch_control* control);
zkch_result* zkch_apply(zkch_client* client, const char* plan, const char* options,
                        const zkch_control* control);
zkch_result* zkch_resume(zkch_client* client, const char* journal, const zkch_control* control);
zkch_result* zkch_undo(zkch_client* client, const char* journal, const zkch_control* control);
zkch_result* zkch_plan_resume(zkch_client* client, const char* journal,
                              const zkch_control* control);
zkch_result* zkch_plan_undo(zkch_client* client, const char* journal, const zkch_control* control);
#ifdef __cplusplus
}
#endif
#endif
