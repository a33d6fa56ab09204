// Package packages tests that popular npm packages give in the sandbox what they give under Node.
package packages
