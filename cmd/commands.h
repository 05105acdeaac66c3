/* Each command takes the arguments from its own name on, and returns the exit status. */
#ifndef FTR_CMD_COMMANDS_H
#define FTR_CMD_COMMANDS_H

int command_record(int argc, char **argv);
int command_live(int argc, char **argv);
int command_replay(int argc, char **argv);
int command_report(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_graph(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_system(int argc, char **argv);
int command_tui(int argc, char **argv);
int command_export(int argc, char **argv);
int command_info(int argc, char **argv);
int command_dump(int argc, char **argv);
int command_import(int argc, char **argv);

#endif
