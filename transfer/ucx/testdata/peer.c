// A program that knows only UCX's tag API, and nothing of gozarr.
//
//   peer listen|dial PORT peer|none STEP...
//
// The third argument is the mode of handling failures. The steps are:
//   send:TAG:N   send the int32 values 0 to N-1
//   echo:TAG:N   receive exactly N bytes, and send them back under TAG+1
//   any:TAG:N    the same, but match every tag
//   offer:TAG:N  start a send, print "offered", and stand still until a line comes on the input
//   take:TAG:N   print "seen" once a message has begun, stand still until a line comes on the input,
//                and print whether it then gets the values 0 to N-1: "right", "wrong" or "failed"
//   close        close the connection
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

static ucp_worker_h worker;
static ucp_conn_request_h incoming;
static int failed;

static void need(int ok, const char *what) {
  if (!ok) {
    fprintf(stderr, "peer: %s failed\n", what);
    exit(1);
  }
}

static void progress(void) {
  if (!ucp_worker_progress(worker)) usleep(50);
}

static ucs_status_t finish(ucs_status_ptr_t request) {
  if (!UCS_PTR_IS_PTR(request)) return UCS_PTR_STATUS(request);
  ucs_status_t status;
  while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) progress();
  ucp_request_free(request);
  return status;
}

static void on_request(ucp_conn_request_h request, void *arg) { incoming = request; }

static void on_error(void *arg, ucp_ep_h ep, ucs_status_t status) { failed = 1; }

static void say(const char *line) {
  puts(line);
  fflush(stdout);
}

int main(int argc, char **argv) {
  ucp_context_h context;
  ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
  ucp_worker_params_t worker_params = {0};
  need(ucp_init(&params, NULL, &context) == UCS_OK, "ucp_init");
  need(ucp_worker_create(context, &worker_params, &worker) == UCS_OK, "ucp_worker_create");

  struct sockaddr_in at = {.sin_family = AF_INET, .sin_port = htons(atoi(argv[2])), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  ucs_sock_addr_t address = {(struct sockaddr *)&at, sizeof at};
  ucp_ep_params_t ep_params = {
      .field_mask = UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER,
      .err_mode = strcmp(argv[3], "peer") ? UCP_ERR_HANDLING_MODE_NONE : UCP_ERR_HANDLING_MODE_PEER,
      .err_handler = {on_error}};
  if (!strcmp(argv[1], "listen")) {
    ucp_listener_h listener;
    ucp_listener_params_t listen = {
        .field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
        .sockaddr = address, .conn_handler = {on_request}};
    ucp_listener_attr_t attr = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};
    need(ucp_listener_create(worker, &listen, &listener) == UCS_OK, "ucp_listener_create");
    need(ucp_listener_query(listener, &attr) == UCS_OK, "ucp_listener_query");
    char port[8];
    snprintf(port, sizeof port, "%d", ntohs(((struct sockaddr_in *)&attr.sockaddr)->sin_port));
    say(port);
    while (!incoming) progress();
    ep_params.field_mask |= UCP_EP_PARAM_FIELD_CONN_REQUEST;
    ep_params.conn_request = incoming;
  } else {
    ep_params.field_mask |= UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR;
    ep_params.flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER;
    ep_params.sockaddr = address;
  }
  ucp_ep_h ep;
  ucp_request_param_t plain = {0};
  need(ucp_ep_create(worker, &ep_params, &ep) == UCS_OK, "ucp_ep_create");
  need(finish(ucp_ep_flush_nbx(ep, &plain)) == UCS_OK, "connecting");

  for (int i = 4; i < argc; i++) {
    char step[8];
    unsigned long long tag = 0;
    size_t n = 0;
    sscanf(argv[i], "%7[a-z]:%llu:%zu", step, &tag, &n);
    int32_t *values = calloc(n + 1, sizeof *values);
    if (!strcmp(step, "close")) {
      finish(ucp_ep_close_nbx(ep, &plain));
    } else if (!strcmp(step, "take")) {
      ucp_tag_recv_info_t info;
      while (!ucp_tag_probe_nb(worker, tag, ~(ucp_tag_t)0, 0, &info)) progress();
      say("seen");
      getchar();
      ucs_status_ptr_t request = ucp_tag_recv_nbx(worker, values, n * sizeof *values, tag, ~(ucp_tag_t)0, &plain);
      ucs_status_t status = UCS_PTR_STATUS(request);
      while (status == UCS_INPROGRESS && !failed) {
        progress();
        status = ucp_request_check_status(request);
      }
      size_t right = 0;
      while (right < n && values[right] == right) right++;
      say(status != UCS_OK ? "failed" : right == n ? "right" : "wrong");
      return 0;
    } else if (!strcmp(step, "echo") || !strcmp(step, "any")) {
      ucp_tag_recv_info_t info;
      ucp_tag_t mask = strcmp(step, "any") ? ~(ucp_tag_t)0 : 0;
      while (!ucp_tag_probe_nb(worker, tag, mask, 0, &info)) {
        need(!failed, "waiting for a message");
        progress();
      }
      need(info.length == n && info.sender_tag == tag, "checking the message");
      need(finish(ucp_tag_recv_nbx(worker, values, n, tag, mask, &plain)) == UCS_OK, argv[i]);
      need(finish(ucp_tag_send_nbx(ep, values, n, tag + 1, &plain)) == UCS_OK, argv[i]);
    } else {
      for (size_t j = 0; j < n; j++) values[j] = j;
      ucs_status_ptr_t request = ucp_tag_send_nbx(ep, values, n * sizeof *values, tag, &plain);
      if (!strcmp(step, "offer")) {
        say("offered");
        getchar();
      }
      need(finish(request) == UCS_OK, argv[i]);
    }
    free(values);
  }
  return 0;
}
