/* usage: list_orphans SOURCE [OPTIONS]
 *
 *   list_orphans '{"server": "keeper-1:9181"}' '{"gone_hosts": ["ch-3.lan"]}'
 *   list_orphans '{"from": "capture.jsonl"}'
 *
 * Prints the leftovers as JSON, and exits as zkch-orphans does. */
#include <stdio.h>
#include <zkch/c.h>

static int list_orphans(const char* source, const char* options) {
  zkch_control* control = zkch_control_new();
  zkch_control_set_deadline(control, 60000);

  zkch_client* client = NULL;
  zkch_result* result = zkch_open(source, control, &client);
  if (client != NULL) {
    zkch_result_free(result);
    result = zkch_orphans(client, options, control);
  }

  const int code = zkch_result_code(result);
  fputs(zkch_result_json(result), stdout);
  if (code > ZKCH_FINDINGS) fprintf(stderr, "list_orphans: %s\n", zkch_result_message(result));

  zkch_result_free(result);
  zkch_close(client);
  zkch_control_free(control);
  return code;
}

int main(int argc, char** argv) {
  if (argc != 2 && argc != 3) {
    fputs("usage: list_orphans SOURCE [OPTIONS], each a JSON object\n", stderr);
    return ZKCH_BAD_INPUT;
  }
  return list_orphans(argv[1], argc == 3 ? argv[2] : NULL);
}
