// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>

#include "base/output.h"
#include "base/units.h"
#include "measure/samples.h"

static bool sees(const struct sample_source *source, int stage)
{
	return source->stages & 1U << stage;
}

static double ns_between(const struct sample_source *source, u64 from, u64 to)
{
	return clock_to_ns((double)(s64)(to - from), source->hz);
}

static double latency_ns(const struct sample_source *source, const struct krio_io *io)
{
	return ns_between(source, io->stamp[KRIO_STAMP_START], io->stamp[KRIO_STAMP_DELIVERED]);
}

void samples_begin(struct sample_streams *streams)
{
	if (streams->csv)
		fputs("target,path,round,thread,cpu,op,offset,length,retried,start,slot,prepared,posted,completed,delivered,interrupt,latency_ns\n",
		      streams->csv);
	if (streams->trace)
		fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", streams->trace);
}

/* Every event before it ends with a comma. */
void samples_end(struct sample_streams *streams)
{
	if (streams->trace)
		fputs("{\"ph\":\"M\",\"pid\":0,\"name\":\"process_name\",\"args\":{\"name\":\"krio\"}}\n]}\n",
		      streams->trace);
}

void samples_announce(struct sample_streams *streams, const struct sample_source *source)
{
	json_object *event;

	if (!streams->trace)
		return;
	event = json_object_new_object();
	json_put_string(event, "ph", "M");
	json_put_u64(event, "pid", source->number);
	json_put_string(event, "name", "process_name");
	json_put_string(json_put_object(event, "args"), "name", result_name(source->result).s);
	fprintf(streams->trace, "%s,\n", json_object_to_json_string(event));
	json_object_put(event);
}

/* Several times faster than printf, which would hold a fast run back. */
static char *put_cell(char *at, u64 value, bool present)
{
	char digits[20];
	int count = 0;

	for (; present && (value || !count); value /= 10)
		digits[count++] = (char)('0' + value % 10);
	while (count)
		*at++ = digits[--count];
	*at++ = ',';
	return at;
}

static void write_row(FILE *csv, const struct sample_source *source, u32 thread,
		      const struct krio_io *io)
{
	u32 stamps = source->stages | source->stages << 1 | 1U << KRIO_STAMP_START |
		     1U << KRIO_STAMP_DELIVERED;
	char row[512], *at = put_cell(row, source->target, true);

	at = stpcpy(stpcpy(at, source->result->path), ",");
	at = put_cell(at, source->round, true);
	at = put_cell(at, thread, true);
	at = put_cell(at, io->cpu, true);
	at = stpcpy(stpcpy(at, direction_names[io->op]), ",");
	at = put_cell(at, io->offset, true);
	at = put_cell(at, io->length, true);
	at = put_cell(at, io->flags & KRIO_IO_RETRIED, true);
	for (int stamp = 0; stamp < KRIO_STAMPS; stamp++)
		at = put_cell(at, io->stamp[stamp], stamps & 1U << stamp);
	at = put_cell(at, io->interrupt, io->interrupt);
	at = put_cell(at, llround(fmax(0, latency_ns(source, io))), true);
	at[-1] = '\n';
	fwrite(row, 1, at - row, csv);
}

/* Leaves the event open. I/Os overlap, so they are asynchronous events, one id each. */
static void begin_event(struct sample_streams *streams, const struct sample_source *source,
			char phase, const char *name, u64 stamp)
{
	fprintf(streams->trace,
		"{\"ph\":\"%c\",\"cat\":\"io\",\"name\":\"%s\",\"pid\":%u,\"id2\":{\"local\":%llu},\"ts\":%.3f",
		phase, name, source->number, streams->traced,
		ns_between(source, source->origin, stamp) / 1000);
}

static void write_event(struct sample_streams *streams, const struct sample_source *source,
			char phase, const char *name, u64 stamp)
{
	begin_event(streams, source, phase, name, stamp);
	fputs("},\n", streams->trace);
}

static void write_events(struct sample_streams *streams, const struct sample_source *source,
			 u32 thread, const struct krio_io *io)
{
	streams->traced++;
	begin_event(streams, source, 'b', direction_names[io->op], io->stamp[KRIO_STAMP_START]);
	fprintf(streams->trace,
		",\"args\":{\"offset\":%llu,\"length\":%u,\"thread\":%u,\"cpu\":%u}},\n",
		io->offset, io->length, thread, io->cpu);
	for (int stage = 0; stage < KRIO_STAGES; stage++) {
		if (!sees(source, stage))
			continue;
		write_event(streams, source, 'b', stage_names[stage], io->stamp[stage]);
		if (stage == KRIO_STAGE_REMOTE && io->interrupt >= io->stamp[stage])
			write_event(streams, source, 'n', "interrupt", io->interrupt);
		write_event(streams, source, 'e', stage_names[stage], io->stamp[stage + 1]);
	}
	write_event(streams, source, 'e', direction_names[io->op], io->stamp[KRIO_STAMP_DELIVERED]);
}

static struct slow_io describe(const struct sample_source *source, u32 thread,
			       const struct krio_io *io)
{
	struct slow_io slow = {
		.latency_ns = latency_ns(source, io),
		.at_seconds = ns_between(source, source->origin, io->stamp[KRIO_STAMP_START]) / 1e9,
		.offset = io->offset,
		.thread = thread,
		.cpu = io->cpu,
	};

	TEXT_COPY(slow.op, direction_names[io->op]);
	for (int stage = 0; stage < KRIO_STAGES; stage++)
		slow.stage_ns[stage] = !sees(source, stage) ? NAN :
				       ns_between(source, io->stamp[stage], io->stamp[stage + 1]);
	return slow;
}

/* The list stays sorted, slowest first. */
static int keep_if_slow(const struct sample_source *source, u32 thread, const struct krio_io *io)
{
	typeof(source->result->slowest) *list = &source->result->slowest;
	double ns = latency_ns(source, io);
	size_t at;

	if (list->count == source->slowest && ns <= list->items[list->count - 1].latency_ns)
		return 0;
	if (list->count < source->slowest && !LIST_APPEND(list))
		return fail_no_memory();
	for (at = list->count - 1; at && list->items[at - 1].latency_ns < ns; at--)
		list->items[at] = list->items[at - 1];
	list->items[at] = describe(source, thread, io);
	return 0;
}

int samples_take(struct sample_streams *streams, const struct sample_source *source, u32 thread,
		 const struct krio_io *ios, u32 count)
{
	int status = 0;

	for (u32 i = 0; i < count && !status; i++) {
		if (streams->csv)
			write_row(streams->csv, source, thread, &ios[i]);
		if (streams->trace)
			write_events(streams, source, thread, &ios[i]);
		if (source->slowest)
			status = keep_if_slow(source, thread, &ios[i]);
	}
	if ((streams->csv && ferror(streams->csv)) || (streams->trace && ferror(streams->trace)))
		return fail(STATUS_CANNOT, "cannot write the samples: %m");
	return status;
}
