// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "commands.h"
#include "module/describe.h"

struct settings {
	const char *name;
	struct connect_options connect;
};

static int parse_name(const char *text, void *value)
{
	return connection_parse_name(text, value);
}

static const struct cli_option options[] = {
	{ "name", NULL, "NAME", parse_name, offsetof(struct settings, name),
	  "the device node will be /dev/krio/NAME" },
	{ "writable", NULL, NULL, cli_flag, offsetof(struct settings, connect.writable),
	  "allow writes" },
	{ }
};

static int establish(const struct settings *settings, const struct target *target,
		     struct connection *connection)
{
	struct module module;
	int status = module_borrow(&module);

	if (status)
		return status;
	status = connection_create(&module, settings->name, target, &settings->connect, false,
				   connection);
	if (!status)
		module_keep();
	module_close(&module);
	return status;
}

static int report(const struct connection *connection, bool json)
{
	json_object *root;

	if (!json)
		return connection_print(connection);
	root = json_object_new_object();
	connection_to_json(connection, root);
	return json_print(root);
}

static int run_connect(const struct command *command, int argc, char **argv)
{
	struct settings settings = { .connect = CONNECT_OPTIONS_DEFAULT };
	const struct cli_group groups[] = {
		{ options, &settings }, { route_option_table, &settings.connect },
		{ connect_option_table, &settings.connect }, { }
	};
	struct connection connection;
	struct target target;
	struct cli_args args;
	int status = cli_parse(command, argc, argv, groups, &args);

	if (!status)
		status = cli_expect(command, &args, 1, 1);
	if (!status && !settings.name)
		status = fail(STATUS_MISUSE, "the connection needs a name; add --name NAME");
	if (!status)
		status = target_resolve(args.words[0], &settings.connect, &target);
	if (status)
		return status;
	if (target.kind != TARGET_NVME && target.kind != TARGET_MEM)
		return fail(STATUS_MISUSE, "'%s' is not a server; use nvme://ADDR or mem://ADDR",
			    target.text);
	status = establish(&settings, &target, &connection);
	return status ? status : report(&connection, args.json);
}

const struct command connect_command = {
	.name = "connect",
	.usage = "TARGET --name NAME [--writable] [OPTION...]",
	.summary = "Connect to a server, as the device node /dev/krio/NAME",
	.run = run_connect,
};
