// Package generator tests retry-gen as a program: its command line, the project
// set-ups that it must work in, its installation, real clientsets and its speed.
package generator
